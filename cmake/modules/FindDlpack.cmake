include(WeftFindByHeader)
weft_find_by_header(Dlpack HEADER dlpack/dlpack.h VERSION_LINES "^#define DLPACK_M[A-Z]+_VERSION ")
