#include <string>

#include "dart-mpi/src/api/boundary.hpp"
#include "dart-mpi/src/api/companion.hpp"
#include "dart-mpi/src/mpi/workarounds.hpp"

using namespace fletch;

extern "C" {

dart_ret_t dartx_private_get_configuration(void (*callback)(const RuntimeConfiguration&, void* data), void* data) {
  return run_api_call(__func__, [&](Runtime& runtime) {
    const std::string library = get_mpi_library_name();
    const std::string workarounds = format_mpi_workarounds();
    callback({library.c_str(), workarounds.c_str(), static_cast<bool>(runtime.progress), runtime.memory.limit(),
              runtime.memory.heap_capacity(), runtime.heap_windows.get_description().c_str()},
             data);
  });
}

dart_ret_t dartx_private_stop_progress_thread() {
  return run_api_call(__func__, [](Runtime& runtime) { runtime.progress.reset(); });
}
}
