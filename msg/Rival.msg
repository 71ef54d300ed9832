# An object that came a close second, and is in no mask.

# From the same ids as an Instance's. If this object becomes the target, its instance has this id.
uint64 id

# On the same scale as an Instance's.
float32 score

# In pixels, in the frame that the reasoner last saw: `reasoned_age` before this one.
sensor_msgs/RegionOfInterest box

# It fits the query as well as the selected object does, so the query is ambiguous.
bool tied
