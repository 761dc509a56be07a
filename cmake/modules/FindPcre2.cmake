include(WeftFindByHeader)
weft_find_by_header(Pcre2 HEADER pcre2.h LIBRARY pcre2-8
  VERSION_LINES "^#define PCRE2_(MAJOR|MINOR) ")
