"""Converts Whisper from the transformers format to CTranslate2's."""

import sys

from ctranslate2.converters import TransformersConverter

if __name__ == "__main__":
    source, destination, precision = sys.argv[1:]
    converter = TransformersConverter(source, copy_files=["tokenizer.json", "preprocessor_config.json"])
    converter.convert(destination, quantization=precision, force=True)
