# What the node says about one camera frame.

# Values of `state`.
string NO_QUERY="NO_QUERY"
string SEARCHING="SEARCHING"
string PRESENT="PRESENT"
string ABSENT="ABSENT"
string STALE="STALE"
string UNSUPPORTED="UNSUPPORTED"
string ERROR="ERROR"

# Values of `source`.
string REASONED="REASONED"
string TRACKED="TRACKED"
string CARRIED="CARRIED"

# The input image's header, unchanged. When the camera stops or the node fails, the last one's.
std_msgs/Header header

# The query that this result was computed for.
string query

# How the query was understood. Empty until the reasoner first answers it.
string reading

# True in PRESENT alone. Otherwise the mask and `instances` are empty.
bool present

# The best instance's score, or 0.
float32 score

string state

# Why there is no mask. Empty in PRESENT and SEARCHING alone.
string reason

# The slowest stage that saw this very frame.
string source

# Seconds since the frames that the reasoner and the tracker last saw. Infinite with no answer.
float32 reasoned_age
float32 tracked_age

# The best first.
Instance[] instances

# The frame of every position here: target_frame, fixed_frame or else the optical frame.
string position_frame

# In ABSENT, for a query that asks where something was last seen.
bool has_last_seen
SceneObject last_seen

# Close seconds, the best first. Only in PRESENT, and never under a lock.
Rival[] rivals

# Whether one object is followed alone, and its id, or 0. A lock that is lost still shows here.
bool locked
uint64 locked_id
