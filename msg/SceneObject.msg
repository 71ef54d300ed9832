# Something that a camera sees, or has seen.

# From the same ids as an Instance's. The query {"id": 7} selects object 7.
uint64 id

# The everyday noun that has fitted it best.
string label

# From 0 to 1: how surely it is a thing in its own right.
float32 score

# In pixels of the input image.
sensor_msgs/RegionOfInterest box

# With depth: the centre of the surface in the middle of its box, in metres in `position_frame`.
bool has_position
geometry_msgs/Point position

# The stamp of the image that the box is from.
builtin_interfaces/Time last_seen

# False for one that is out of sight. Its box and position are as it was last seen.
bool in_view
