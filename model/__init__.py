"""The tokenizer, the decoder, checkpoints and the solver."""
