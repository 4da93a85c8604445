"""Small models trained on a frozen codec's latents, to show what those keep."""
