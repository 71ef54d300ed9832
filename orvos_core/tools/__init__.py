"""What the commands do: training, evaluation, labelling, recording, explaining, the doctor."""
