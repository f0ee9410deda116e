# Finds what weir::rules links, for this build and for the installed package alike.
# Gives the targets weir::yaml and weir::cctz, or names what is absent in weir_rules_missing.

find_package(yaml-cpp QUIET)
find_path(WEIR_CCTZ_INCLUDE_DIR cctz/time_zone.h)
find_library(WEIR_CCTZ_LIBRARY cctz)

set(weir_rules_missing "")
if(NOT yaml-cpp_FOUND)
  list(APPEND weir_rules_missing yaml-cpp)
endif()
if(NOT WEIR_CCTZ_INCLUDE_DIR OR NOT WEIR_CCTZ_LIBRARY)
  list(APPEND weir_rules_missing cctz)
endif()
list(JOIN weir_rules_missing " and " weir_rules_missing)

if(NOT weir_rules_missing AND NOT TARGET weir::cctz)
  add_library(weir::cctz INTERFACE IMPORTED)
  target_include_directories(weir::cctz INTERFACE ${WEIR_CCTZ_INCLUDE_DIR})
  target_link_libraries(weir::cctz INTERFACE ${WEIR_CCTZ_LIBRARY})

  # yaml-cpp 0.8 moved its target into a namespace.
  add_library(weir::yaml INTERFACE IMPORTED)
  if(TARGET yaml-cpp::yaml-cpp)
    target_link_libraries(weir::yaml INTERFACE yaml-cpp::yaml-cpp)
  else()
    target_link_libraries(weir::yaml INTERFACE yaml-cpp)
  endif()
endif()
