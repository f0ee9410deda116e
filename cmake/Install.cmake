include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weir)

install(DIRECTORY include/weir TYPE INCLUDE)

# One export a library, so that a user of weir::core loads nothing of the others.
foreach(library core rules redis)
  if(TARGET weir_${library})
    install(TARGETS weir_${library} EXPORT weir-${library} INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT weir-${library} NAMESPACE weir:: DESTINATION ${package_dir})
  endif()
endforeach()

if(TARGET weir_routes)
  install(TARGETS weir_routes EXPORT weir-rules)
endif()

if(TARGET weir)
  install(TARGETS weir)
endif()

write_basic_package_version_file(weir-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/weir-config.cmake cmake/RedisDependencies.cmake cmake/RulesDependencies.cmake
  ${PROJECT_BINARY_DIR}/weir-config-version.cmake DESTINATION ${package_dir})
