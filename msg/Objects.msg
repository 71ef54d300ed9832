# What one camera has in view, whatever the query.

# Of the image that the scene was last updated on. When the list is withdrawn, the last image's.
std_msgs/Header header

# The surest first. With a fixed_frame, those that are out of sight follow.
SceneObject[] objects

# The frame of their positions.
string position_frame

# Why the list is incomplete or withdrawn. Empty if it is neither.
string note
