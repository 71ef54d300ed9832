# rosidl writes the installed copy of this file, so it holds no code. These lines let a
# checkout find the generated messages in the install space.
from pkgutil import extend_path

__path__ = extend_path(__path__, __name__)
