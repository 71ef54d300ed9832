base: cpu
checkpoint: checkpoint
precision: float32
compile: false
