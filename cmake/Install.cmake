# What `cmake --install` installs. Package.cmake deals the components out to packages.

include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/weir)

install(DIRECTORY include/weir TYPE INCLUDE COMPONENT library)

# One export a library, so that a user of weir::core loads nothing of the others.
foreach(library core rules redis)
  if(TARGET weir_${library})
    install(TARGETS weir_${library} EXPORT weir-${library} COMPONENT library
      INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
    install(EXPORT weir-${library} NAMESPACE weir:: DESTINATION ${package_dir} COMPONENT library)
  endif()
endforeach()

if(TARGET weir_routes)
  install(TARGETS weir_routes EXPORT weir-rules COMPONENT library)
endif()

if(TARGET weir_net)
  install(TARGETS weir_net EXPORT weir-redis COMPONENT library)
endif()

write_basic_package_version_file(weir-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES cmake/weir-config.cmake cmake/RedisDependencies.cmake cmake/RulesDependencies.cmake
  ${PROJECT_BINARY_DIR}/weir-config-version.cmake DESTINATION ${package_dir} COMPONENT library)

if(NOT TARGET weir)
  return()
endif()

install(TARGETS weir COMPONENT program)
install(FILES README.md README.zh-CN.md CHANGELOG.md LICENSE TYPE DOC COMPONENT program)
install(DIRECTORY docs examples TYPE DOC COMPONENT program
  PATTERN __pycache__ EXCLUDE PATTERN CMakeLists.txt EXCLUDE)
install(DIRECTORY packaging/monitoring DESTINATION ${CMAKE_INSTALL_DOCDIR}/packaging COMPONENT program)

# The program writes its own completions and man page, so it must be able to run here.
if(CMAKE_CROSSCOMPILING)
  return()
endif()

# What follows the name goes to install().
function(install_completions shell folder name)
  set(script ${PROJECT_BINARY_DIR}/completions.${shell})
  # After `sudo cmake --install` the old one is root's, and can be removed but not overwritten.
  install(CODE "file(REMOVE [[${script}]])
                execute_process(COMMAND [[$<TARGET_FILE:weir>]] completions ${shell} OUTPUT_FILE [[${script}]]
                                COMMAND_ERROR_IS_FATAL ANY)" ${ARGN})
  install(FILES ${script} DESTINATION ${CMAKE_INSTALL_DATADIR}/${folder} RENAME ${name} ${ARGN})
endfunction()

install_completions(bash bash-completion/completions weir COMPONENT program)
install_completions(fish fish/vendor_completions.d weir.fish COMPONENT program)
install_completions(zsh zsh/site-functions _weir COMPONENT portable)

set(man_page ${PROJECT_BINARY_DIR}/weir.1)
install(CODE "execute_process(COMMAND [[${CMAKE_COMMAND}]] [[-DWEIR=$<TARGET_FILE:weir>]] [[-DOUTPUT=${man_page}]]
                              -P [[${CMAKE_CURRENT_LIST_DIR}/ManPage.cmake]] COMMAND_ERROR_IS_FATAL ANY)"
  COMPONENT program)
install(FILES ${man_page}.gz DESTINATION ${CMAKE_INSTALL_MANDIR}/man1 COMPONENT program)

if(PROJECT_IS_TOP_LEVEL)
  include(${CMAKE_CURRENT_LIST_DIR}/Package.cmake)
endif()
