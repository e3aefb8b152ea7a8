# What is installed beside the binary, and the Debian package that `cpack` makes of it all.
set(root ${PROJECT_SOURCE_DIR})
install(FILES ${root}/configs/systemd/weir@.service DESTINATION lib/systemd/system)
install(DIRECTORY ${root}/configs/ DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples
        PATTERN systemd EXCLUDE)
install(DIRECTORY ${root}/docs/ DESTINATION ${CMAKE_INSTALL_DOCDIR} PATTERN *.sh EXCLUDE)
install(FILES ${root}/LICENSE DESTINATION ${CMAKE_INSTALL_DOCDIR} RENAME copyright)

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The weir authors")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "streaming filter that decides by cost")
set(CPACK_PACKAGE_DESCRIPTION "weir reads scored events from Kafka, files or a pipe, and flags those for which
flagging is the cheaper action. It learns from labels that arrive days later,
and shows what its decisions cost.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
# libmicrohttpd is loaded only for --listen, so the binary does not show that it is needed.
set(CPACK_DEBIAN_PACKAGE_DEPENDS "libmicrohttpd12t64 | libmicrohttpd12, passwd")
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
foreach(script postinst prerm postrm)
  list(APPEND CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_SOURCE_DIR}/${script})
endforeach()
include(CPack)
