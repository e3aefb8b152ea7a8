# All but main() is a library, so that unit tests can reach it.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
list(REMOVE_ITEM sources ${CMAKE_CURRENT_SOURCE_DIR}/main.c)
add_library(weir_commands STATIC ${sources})
target_include_directories(weir_commands PUBLIC .)
target_compile_definitions(weir_commands PUBLIC WEIR_VERSION="${PROJECT_VERSION}")
target_link_libraries(weir_commands PUBLIC weir_plugins PkgConfig::YAML)

add_executable(weir main.c)
target_link_libraries(weir PRIVATE weir_commands)
set_target_properties(weir PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
install(TARGETS weir)

# The man page and the completions come from the table of options, through weir itself.
function(install_reference form name destination)
  set(made ${CMAKE_CURRENT_BINARY_DIR}/reference-${form})
  add_custom_command(TARGET weir POST_BUILD COMMAND weir reference ${form} > ${made}
                     BYPRODUCTS ${made})
  install(FILES ${made} DESTINATION ${destination} RENAME ${name})
endfunction()
install_reference(man weir.1 ${CMAKE_INSTALL_MANDIR}/man1)
install_reference(bash weir ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install_reference(zsh _weir ${CMAKE_INSTALL_DATADIR}/zsh/vendor-completions)
install_reference(fish weir.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d)
