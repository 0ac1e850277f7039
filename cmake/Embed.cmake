# Script: writes the files in the list PATHS, under ROOT, into OUTPUT as C++ {path, content}
# initialisers.
set(code "")
foreach(path IN LISTS PATHS)
  file(READ ${ROOT}/${path} content)
  string(APPEND code "{\"${path}\", R\"embedded(${content})embedded\"},\n")
endforeach()
file(WRITE ${OUTPUT} "${code}")
