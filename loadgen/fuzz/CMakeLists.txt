foreach(parser curl response scenario stream)
  eleventh_fuzzer(loadgen_${parser}_fuzzer SOURCES ${parser}_fuzzer.cpp LIBRARIES eleventh_loadgen_client)
endforeach()
