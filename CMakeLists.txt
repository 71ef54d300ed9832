cmake_minimum_required(VERSION 3.16)
project(orvos_ros)

find_package(ament_cmake REQUIRED)
find_package(ament_cmake_python REQUIRED)
find_package(rosidl_default_generators REQUIRED)
find_package(action_msgs REQUIRED)
find_package(builtin_interfaces REQUIRED)
find_package(geometry_msgs REQUIRED)
find_package(sensor_msgs REQUIRED)
find_package(std_msgs REQUIRED)

rosidl_generate_interfaces(${PROJECT_NAME}
  msg/Instance.msg
  msg/Objects.msg
  msg/Rival.msg
  msg/SceneObject.msg
  msg/Target.msg
  srv/Lock.srv
  action/Find.action
  DEPENDENCIES action_msgs builtin_interfaces geometry_msgs sensor_msgs std_msgs
)

ament_python_install_package(orvos_core)

# The node's modules join the Python package that rosidl generates, whose __init__.py must stay.
install(DIRECTORY orvos_ros/ DESTINATION ${PYTHON_INSTALL_DIR}/${PROJECT_NAME}
  PATTERN __init__.py EXCLUDE
  PATTERN __pycache__ EXCLUDE
)
install(PROGRAMS scripts/segment_node scripts/player_node
  examples/follower.py examples/grasp_point.py examples/pick.py
  DESTINATION lib/${PROJECT_NAME}
)
install(DIRECTORY config launch DESTINATION share/${PROJECT_NAME}
  PATTERN __pycache__ EXCLUDE
  PATTERN train EXCLUDE
)
install(DIRECTORY orvos_core/recipes/ DESTINATION share/${PROJECT_NAME}/config/train)

ament_export_dependencies(rosidl_default_runtime)
ament_package()
