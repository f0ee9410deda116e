# A project of someone else's, which builds three of the examples against weir.
cmake_minimum_required(VERSION 3.25)
project(consumer LANGUAGES CXX)

if(WEIR_URL)
  include(FetchContent)
  FetchContent_Declare(weir GIT_REPOSITORY ${WEIR_URL} GIT_TAG main)
  FetchContent_MakeAvailable(weir)
else()
  find_package(weir 0.1 REQUIRED)
endif()

add_executable(limiter ${WEIR_SOURCE}/examples/limiter.cpp)
target_link_libraries(limiter PRIVATE weir::core)

if(TARGET weir::rules)
  add_executable(policies ${WEIR_SOURCE}/examples/policies.cpp)
  target_link_libraries(policies PRIVATE weir::rules)
endif()

if(TARGET weir::redis)
  add_executable(transcoding ${WEIR_SOURCE}/examples/transcoding.cpp)
  target_link_libraries(transcoding PRIVATE weir::redis weir::rules)
endif()
