// When the library is opened, it puts its creators in the global registry of each TensorRT that is
// in the process, or else of the installed one. trtexec's --staticPlugins, Polygraphy and Triton
// rely on that.
#pragma once

namespace sp::tensorrt {

// Takes them out again. loadLibrary fails if a creator that it is given is registered already.
void undo_registration();

}  // namespace sp::tensorrt
