# For the C++ name demangler. The archive spares every run the loading of libstdc++.
LIBRARIES += -lsupc++
# For decoding x86-64. Debian ships no pkg-config file for it.
LIBRARIES += -lZydis
