# Builds and runs the consumer project, FROM an installation or from source: first with weir's other dependencies
# hidden, which must leave weir::core working, and then with them.

set(work ${CMAKE_CURRENT_BINARY_DIR}/${FROM})
file(REMOVE_RECURSE ${work})

function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

function(build_consumer hidden)
  set(options -DFROM=${FROM} -DWEIR_SOURCE=${WEIR_SOURCE} -DCMAKE_PREFIX_PATH=${work}/moved
    -DCMAKE_CXX_COMPILER=${COMPILER} -DCMAKE_CXX_COMPILER_LAUNCHER=${LAUNCHER})
  foreach(package Boost OpenSSL yaml-cpp)
    list(APPEND options -DCMAKE_DISABLE_FIND_PACKAGE_${package}=${hidden})
  endforeach()
  foreach(package CLI11 fmt GTest spdlog ${never_needed})
    list(APPEND options -DCMAKE_DISABLE_FIND_PACKAGE_${package}=ON)
  endforeach()
  run(${CMAKE_COMMAND} -S ${CMAKE_CURRENT_LIST_DIR}/consumer -B ${work}/build -G Ninja --no-warn-unused-cli ${options})
  run(${CMAKE_COMMAND} --build ${work}/build)
endfunction()

if(FROM STREQUAL "installation")
  run(${CMAKE_COMMAND} --install ${WEIR_BINARY} --prefix ${work}/installed)
  file(RENAME ${work}/installed ${work}/moved) # an installation may be put anywhere
  run(${work}/moved/bin/weir --version)
  set(never_needed Boost)
endif()

build_consumer(ON)
run(${work}/build/limiter)
if(EXISTS ${work}/build/policies OR EXISTS ${work}/build/transcoding)
  message(FATAL_ERROR "a library was offered without its dependencies")
endif()

build_consumer(OFF)
run(${work}/build/policies ${WEIR_SOURCE}/examples/llm_budget.yaml)
run(${CMAKE_COMMAND} -E env REDIS_URL=memory ${work}/build/transcoding ${WEIR_SOURCE}/examples/transcoding.yaml)

file(READ ${work}/build/build.ninja commands)
if(commands MATCHES "-Werror")
  message(FATAL_ERROR "weir turned warnings into errors in another project")
endif()
