# What one camera has in view, whatever the query.

# Of the image that the scene was last updated on. When the list is withdrawn, the last image's.
std_msgs/Header header

# The surest first.
SceneObject[] objects

# Why the list is incomplete or withdrawn. Empty if it is neither.
string note
