"""The ORVOS paper's network, its reservoir, backbones and checkpoints."""
