include(WeftFindByHeader)
weft_find_by_header(Vma HEADER vk_mem_alloc.h SUBFOLDERS vma VERSION_LINES "^<b>Version ")
