base: gpu
reasoner: learned
checkpoint: golden/checkpoint
