# Finds what weir::redis links, for this build and for the installed package alike.
# Gives the targets weir::hiredis and OpenSSL::SSL, or names what is absent in weir_redis_missing.

find_package(OpenSSL QUIET)
find_path(WEIR_HIREDIS_INCLUDE_DIR hiredis/hiredis.h)
find_library(WEIR_HIREDIS_LIBRARY hiredis)

set(weir_redis_missing "")
if(NOT OpenSSL_FOUND)
  list(APPEND weir_redis_missing OpenSSL)
endif()
if(NOT WEIR_HIREDIS_INCLUDE_DIR OR NOT WEIR_HIREDIS_LIBRARY)
  list(APPEND weir_redis_missing hiredis)
endif()
# Only weir's own sources include Boost, so an installed weir::redis needs none.
if(weir_from_source)
  find_package(Boost 1.81 CONFIG QUIET)
  if(NOT Boost_FOUND)
    list(APPEND weir_redis_missing "Boost 1.81")
  endif()
endif()
list(JOIN weir_redis_missing " and " weir_redis_missing)

if(NOT weir_redis_missing AND NOT TARGET weir::hiredis)
  add_library(weir::hiredis INTERFACE IMPORTED)
  target_include_directories(weir::hiredis INTERFACE ${WEIR_HIREDIS_INCLUDE_DIR})
  target_link_libraries(weir::hiredis INTERFACE ${WEIR_HIREDIS_LIBRARY})
endif()
