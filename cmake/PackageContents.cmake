# CPack reads this once for each kind of package: a .deb for each group of components, or one tarball.

if(CPACK_GENERATOR STREQUAL "DEB")
  set(CPACK_COMPONENTS_ALL program program_notices debian library library_notices)
else()
  set(CPACK_COMPONENTS_ALL program program_notices portable library)
  set(CPACK_COMPONENTS_GROUPING ALL_COMPONENTS_IN_ONE)
  set(CPACK_COMPONENT_INCLUDE_TOPLEVEL_DIRECTORY ON)
endif()
