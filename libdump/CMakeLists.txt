file(GLOB writer_sources CONFIGURE_DEPENDS ../format/*.c ghc/*.c capture/*.c)
file(GLOB_RECURSE reader_sources CONFIGURE_DEPENDS
  outside/*.c heap/*.c analysis/*.c export/*.c)

add_library(hsdump_static STATIC ${writer_sources} ${reader_sources})
set_target_properties(hsdump_static PROPERTIES OUTPUT_NAME hsdump)
target_include_directories(hsdump_static PUBLIC include PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(hsdump_static
  PUBLIC PkgConfig::ZSTD PkgConfig::ARCHIVE PkgConfig::JANSSON Threads::Threads hsdump_sanitizers)
