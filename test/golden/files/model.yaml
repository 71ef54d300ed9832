base: cpu
checkpoint: golden/checkpoint
precision: float32
compile: false
