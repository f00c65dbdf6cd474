# cmake -DPACKAGES=node_modules -DOUTPUT=FILE -P Licences.cmake
# Gathers the notices of the web app's packages, and fails if one has none.

file(GLOB manifests RELATIVE ${PACKAGES} ${PACKAGES}/*/package.json ${PACKAGES}/@*/*/package.json)
# The bundler and type declarations leave nothing in the bundle.
list(FILTER manifests EXCLUDE REGEX "^(esbuild|@esbuild|@types)/")

file(WRITE ${OUTPUT} "Outboard's web app is bundled with these packages.\n")
foreach(manifest IN LISTS manifests)
  get_filename_component(name ${manifest} DIRECTORY)
  file(READ ${PACKAGES}/${manifest} about)
  string(JSON version GET "${about}" version)
  file(GLOB notices ${PACKAGES}/${name}/[Ll][Ii][Cc][Ee][Nn][CcSs][Ee]*)
  if(NOT notices)
    message(FATAL_ERROR "${name} comes with no licence")
  endif()
  file(APPEND ${OUTPUT} "\n\n======== ${name} ${version} ========\n\n")
  foreach(notice IN LISTS notices)
    file(READ ${notice} text)
    file(APPEND ${OUTPUT} "${text}")
  endforeach()
endforeach()
