# What `cmake --install` and `cpack` give. No installed file holds the prefix, so the tree can move.
include(CMakePackageConfigHelpers)

get_target_property(library_needs hsdump_static LINK_LIBRARIES)
add_library(hsdump_shared SHARED $<TARGET_OBJECTS:hsdump_static>)
set_target_properties(hsdump_shared PROPERTIES OUTPUT_NAME hsdump EXPORT_NAME hsdump
  LINKER_LANGUAGE C VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(hsdump_shared PRIVATE ${library_needs})
target_include_directories(hsdump_shared INTERFACE $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)

set(cmake_dir ${CMAKE_INSTALL_LIBDIR}/cmake/hsdump)
install(TARGETS hsdump_static)
install(TARGETS hsdump_shared EXPORT hsdump)
install(DIRECTORY libdump/include/ TYPE INCLUDE)
install(EXPORT hsdump NAMESPACE hsdump:: FILE hsdumpConfig.cmake DESTINATION ${cmake_dir})
write_basic_package_version_file(hsdumpConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/hsdumpConfigVersion.cmake DESTINATION ${cmake_dir})

file(RELATIVE_PATH include_from_pkgconfig
  ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
configure_file(cmake/hsdump.pc.in hsdump.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/hsdump.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

function(install_manual kind name destination)
  set(file ${PROJECT_BINARY_DIR}/manual/${name})
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/manual)
  add_custom_command(OUTPUT ${file} COMMAND hsdump manual ${kind} > ${file} DEPENDS hsdump)
  add_custom_target(manual_${kind} ALL DEPENDS ${file})
  install(FILES ${file} DESTINATION ${destination})
endfunction()
install_manual(man hsdump.1 ${CMAKE_INSTALL_MANDIR}/man1)
install_manual(bash hsdump ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install_manual(zsh _hsdump ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)

install(FILES README.md SPEC.md LICENSE TYPE DOC)
install(DIRECTORY docs TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "the hsdump maintainers")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "heap dumps for Haskell programs built with stock GHC")
set(CPACK_PACKAGE_DESCRIPTION "Takes heap dumps of running programs and finds what holds the memory.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS libzstd-dev) # programs link the writer against it
include(CPack)
