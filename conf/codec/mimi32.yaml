defaults: [mimi, _self_]
codebooks: 32
