# find_package(weir) gives weir::core, weir::rules where yaml-cpp and cctz are there, and weir::redis where hiredis
# and OpenSSL are. find_package(weir COMPONENTS rules redis) insists on them.

include(CMakeFindDependencyMacro)
find_dependency(Threads)
include(${CMAKE_CURRENT_LIST_DIR}/weir-core.cmake)

include(${CMAKE_CURRENT_LIST_DIR}/RulesDependencies.cmake)
if(NOT weir_rules_missing)
  include(${CMAKE_CURRENT_LIST_DIR}/weir-rules.cmake OPTIONAL)
endif()

include(${CMAKE_CURRENT_LIST_DIR}/RedisDependencies.cmake)
if(NOT weir_redis_missing)
  include(${CMAKE_CURRENT_LIST_DIR}/weir-redis.cmake OPTIONAL)
endif()

foreach(weir_component IN LISTS weir_FIND_COMPONENTS)
  if(TARGET weir::${weir_component})
    set(weir_${weir_component}_FOUND TRUE)
  elseif(weir_FIND_REQUIRED_${weir_component})
    set(weir_FOUND FALSE)
    if(weir_${weir_component}_missing)
      set(weir_NOT_FOUND_MESSAGE "weir::${weir_component} needs ${weir_${weir_component}_missing}")
    else()
      set(weir_NOT_FOUND_MESSAGE "this installation has no weir::${weir_component}")
    endif()
  endif()
endforeach()
