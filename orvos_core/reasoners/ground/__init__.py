"""The `ground` reasoner: a vision-language model draws the boxes, then checks each one."""
