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

if(TARGET weir_net)
  install(TARGETS weir_net EXPORT weir-redis)
endif()

if(TARGET weir)
  install(TARGETS weir)
endif()

# The program writes its own completions, so it must be able to run here.
function(install_completions shell folder name)
  set(script ${PROJECT_BINARY_DIR}/completions.${shell})
  install(CODE "execute_process(COMMAND [[$<TARGET_FILE:weir>]] completions ${shell} OUTPUT_FILE [[${script}]]
                                COMMAND_ERROR_IS_FATAL ANY)")
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name})
endfunction()

if(TARGET weir AND NOT CMAKE_CROSSCOMPILING)
  install_completions(bash bash-completion/completions weir)
  install_completions(zsh zsh/site-functions _weir)
  install_completions(fish fish/vendor_completions.d weir.fish)
endif()

write_basic_package_version_file(weir-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/weir-config.cmake cmake/RedisDependencies.cmake cmake/RulesDependencies.cmake
  ${PROJECT_BINARY_DIR}/weir-config-version.cmake DESTINATION ${package_dir})
