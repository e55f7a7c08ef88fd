# The CMake package behind find_package(eleventh), and the .deb that `cpack` makes.

include(CMakePackageConfigHelpers)
set(package_folder "${CMAKE_INSTALL_LIBDIR}/cmake/eleventh")
install(EXPORT eleventh NAMESPACE eleventh:: FILE eleventhTargets.cmake DESTINATION "${package_folder}")
configure_file(cmake/eleventhConfig.cmake.in eleventhConfig.cmake @ONLY)
write_basic_package_version_file(eleventhConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES "${PROJECT_BINARY_DIR}/eleventhConfig.cmake" "${PROJECT_BINARY_DIR}/eleventhConfigVersion.cmake"
        DESTINATION "${package_folder}")

if(PROJECT_IS_TOP_LEVEL)
  install(FILES README.md CHANGELOG.md TYPE DOC)
  install(DIRECTORY docs TYPE DOC)
  # What the manual says to copy, where its links expect it.
  install(DIRECTORY reference/examples DESTINATION "${CMAKE_INSTALL_DOCDIR}/reference")

  set(CPACK_GENERATOR DEB)
  set(CPACK_PACKAGE_CONTACT "The eleventh maintainers")
  set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
  set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
  # Beyond the shared libraries: the throwaway database, and what a service needs to link the static library.
  set(boost "${Boost_VERSION_MAJOR}.${Boost_VERSION_MINOR}")
  string(JOIN ", " CPACK_DEBIAN_PACKAGE_DEPENDS postgresql tzdata libboost-context${boost}-dev libboost-json${boost}-dev
         libboost-url${boost}-dev libssl-dev libpq-dev libfmt-dev libspdlog-dev libtomlplusplus-dev libcctz-dev)
  include(CPack)
endif()
