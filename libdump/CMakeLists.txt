file(GLOB writer_sources CONFIGURE_DEPENDS ../format/*.c ghc/*.c capture/*.c)
file(GLOB_RECURSE reader_sources CONFIGURE_DEPENDS
  outside/*.c heap/*.c analysis/*.c export/*.c)

# An object's id is a count of bits, taken for every pointer in the heap.
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  add_compile_options(-mpopcnt)
endif()

add_library(hsdump_static STATIC ${writer_sources} ${reader_sources})
set_target_properties(hsdump_static PROPERTIES OUTPUT_NAME hsdump)
target_include_directories(hsdump_static PUBLIC include PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(hsdump_static
  PUBLIC PkgConfig::ZSTD PkgConfig::ARCHIVE PkgConfig::JANSSON Threads::Threads hsdump_sanitizers)

add_subdirectory(rts)
