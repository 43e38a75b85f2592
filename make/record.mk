# For the C++ name demangler. The archive spares every run the loading of libstdc++.
LIBRARIES += -lsupc++
