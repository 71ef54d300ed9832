# One object that the query names.

# Stays the same while the object is tracked, and is not given to another object, instance or
# rival, until the node is cleaned up. docs/ros.md, under Objects, has the exception for `find`.
uint64 id

# The query's noun for it, or the scene's. Empty with `ground` and with a checkpoint.
string label

# From 0 to 1. docs/queries.md says what it means.
float32 score

# In pixels of the input image. The centroid's x is the column and y the row; z is 0.
sensor_msgs/RegionOfInterest box
geometry_msgs/Point centroid
uint32 area

# Its value in ~/instance_mask: the id if that fits in 16 bits, and never another instance's.
uint16 mask_value

# With depth: the centre of its visible surface, in metres in the target's `position_frame`.
bool has_position
geometry_msgs/Point position

# That surface's width, height and depth, as the camera sees it.
geometry_msgs/Vector3 extent

# The oriented box around it. Its sides are along its own x, y and z, the longest first.
geometry_msgs/Pose box_pose
geometry_msgs/Vector3 box_size

# Seconds since the frame that those were measured on. 0, unless depth or tf comes late.
float32 position_age

# In metres a second along the same axes: against the fixed frame, if there is one.
bool has_velocity
geometry_msgs/Vector3 velocity
