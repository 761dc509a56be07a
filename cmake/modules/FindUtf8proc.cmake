include(WeftFindByHeader)
weft_find_by_header(Utf8proc HEADER utf8proc.h LIBRARY utf8proc
  VERSION_LINES "^#define UTF8PROC_VERSION_(MAJOR|MINOR|PATCH) ")
