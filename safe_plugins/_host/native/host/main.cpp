// The host's program: it serves requests on a socket until that closes. It is built as a shared
// library, so that it can also stand in for libnvinfer.
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>

#include <csignal>
#include <cstdio>
#include <optional>

#include "enqueue.hpp"
#include "library.hpp"

namespace host {
namespace {

enum Status { kDone, kRefused, kUnsupported, kFailed };

class Server {
 public:
  std::string answer(std::string_view message) {
    Reader request(message);
    Writer result, reply;
    std::string log;
    Status status = kDone;
    const auto fail = [&](Status kind, const std::exception& error) {
      status = kind;
      result.content = error.what();
    };
    const std::string step = request.text();
    try {
      if (step == "enqueue") {
        Plugin& plugin = *plugins_.at(request.integer());
        Enqueue(plugin, request, stream_).run(result, log);
      } else if (!library_step(step, request, result)) {
        plugin_step(step, request, result);
      }
    } catch (const Refused& error) {
      fail(kRefused, error);
    } catch (const Unsupported& error) {
      fail(kUnsupported, error);
    } catch (const std::exception& error) {
      fail(kFailed, error);
    }
    const std::string rest = stream_ != nullptr ? take_log() : "";
    reply.integer(status);
    reply.bytes(step == "enqueue" ? log : rest);
    reply.bytes(result.content);
    return reply.content;
  }

 private:
  bool library_step(const std::string& step, Reader& request, Writer& reply) {
    if (step == "open_device") {
      stream_ = open_device();
      make_services();
    } else if (step == "load") {
      library_.emplace(request.text());
    } else if (step == "creators") {
      reply.integer(the<Registry>().creators.size());
      for (const Creator& one : the<Registry>().creators) {
        for (const std::string& part : {one.name, one.version, one.name_space}) reply.bytes(part);
      }
    } else if (step == "creator") {
      Creator* const creator = find(request);
      reply.text(creator == nullptr   ? ""
                 : creator->is_v2()   ? "IPluginV2"
                 : creator->is_safe() ? "IPluginV3OneSafe"
                                      : "IPluginV3");
      if (creator != nullptr) write_fields(reply, creator->field_names(), false);
    } else if (step == "create" || step == "restore") {
      Creator& creator = *require_result(find(request), "the registry");
      const auto fields = std::make_shared<Fields>(request);
      const bool is_new = step == "create";
      const TensorRTPhase phase = is_new ? TensorRTPhase::kBUILD : TensorRTPhase::kRUNTIME;
      keep(creator.create(fields->get(), phase), is_new ? fields : nullptr, reply);
    } else if (step == "validate") {
      const std::string name = request.text();
      const Tensors tensors(request);
      Fields fields(request);
      reply.integer(library_->validate(name, tensors, fields));
    } else if (step == "device_bytes") {
      reply.integer(stand_in().plugin_bytes ? stand_in().plugin_bytes() : 0);
    } else {
      return false;
    }
    return true;
  }

  void plugin_step(const std::string& step, Reader& request, Writer& reply) {
    const int64_t number = request.integer();
    Plugin& plugin = *plugins_.at(number);
    if (step == "destroy") {
      plugins_.erase(number);
    } else if (step == "clone") {
      keep(plugin.clone(), plugin.fields, reply);
    } else if (step == "attach") {
      keep(plugin.attach(), plugin.fields, reply);
    } else if (step == "initialize") {
      plugin.initialize();
    } else if (step == "output_types") {
      std::vector<DataType> inputs;
      for (const int64_t type : request.integers()) inputs.push_back(static_cast<DataType>(type));
      write_all(reply, plugin.output_types(inputs));
    } else if (step == "output_shapes") {
      Expressions builder(request.integer());
      const Shapes inputs = builder.read(request), shape_inputs = builder.read(request);
      builder.write(reply, plugin.output_shapes(inputs, shape_inputs, builder));
    } else if (step == "supports") {
      const auto position = static_cast<int32_t>(request.integer());
      reply.integer(plugin.supports(position, Tensors(request)));
    } else if (step == "configure") {
      plugin.configure(Tensors(request));
    } else if (step == "workspace_size") {
      reply.integer(plugin.workspace_size(Tensors(request)));
    } else if (step == "tactics") {
      write_all(reply, plugin.tactics());
    } else if (step == "serialize") {
      plugin.serialize(reply);
    } else if (step == "set_tactic") {
      plugin.set_tactic(static_cast<int32_t>(request.integer()));
    } else if (step == "change_shapes") {
      plugin.change_shapes(Tensors(request));
    } else {
      throw std::logic_error("there is no step " + step);
    }
  }

  Creator* find(Reader& request) {
    const std::string name = request.text(), version = request.text(), space = request.text();
    return library_->find(name, version, space);
  }

  void keep(std::unique_ptr<Plugin> plugin, std::shared_ptr<Fields> fields, Writer& reply) {
    plugin->fields = std::move(fields);
    reply.integer(++last_number_);
    reply.text(plugin->interface());
    plugins_[last_number_] = std::move(plugin);
  }

  template <class T>
  static void write_all(Writer& reply, const std::vector<T>& values) {
    reply.integer(values.size());
    for (const T value : values) reply.integer(static_cast<int64_t>(value));
  }

  std::optional<Library> library_;
  std::map<int64_t, std::unique_ptr<Plugin>> plugins_;
  int64_t last_number_ = 0;
  void* stream_ = nullptr;
};

// No destructor of the library runs once Python has gone.
template <class Transfer, class Byte>
void transfer_all(Transfer transfer, int socket, Byte* bytes, size_t count) {
  while (count > 0) {
    const ssize_t done = transfer(socket, bytes, count);
    if (done < 0 && errno == EINTR) continue;
    if (done <= 0) _exit(EXIT_SUCCESS);
    bytes += done;
    count -= done;
  }
}

void* no_tensorrt() {
  print("error: ", "the host has no builder or runtime to give a plugin");
  return nullptr;
}

}  // namespace
}  // namespace host

using namespace host;

#pragma GCC visibility push(default)

// What plugin libraries import from libnvinfer and libnvinfer_plugin.
extern "C" {
IPluginRegistry* getPluginRegistry() noexcept { return &the<Registry>(); }
IPluginRegistry* getBuilderPluginRegistry(EngineCapability) noexcept { return &the<Registry>(); }
ILogger* getLogger() noexcept { return &the<Logger>(); }
int32_t getInferLibVersion() noexcept { return NV_TENSORRT_VERSION; }
int32_t getInferLibMajorVersion() noexcept { return NV_TENSORRT_MAJOR; }
int32_t getInferLibMinorVersion() noexcept { return NV_TENSORRT_MINOR; }
int32_t getInferLibPatchVersion() noexcept { return NV_TENSORRT_PATCH; }
int32_t getInferLibBuildVersion() noexcept { return NV_TENSORRT_BUILD; }
void* createInferBuilder_INTERNAL(void*, int32_t) noexcept { return no_tensorrt(); }
void* createInferRuntime_INTERNAL(void*, int32_t) noexcept { return no_tensorrt(); }
void* createInferRefitter_INTERNAL(void*, void*, int32_t) noexcept { return no_tensorrt(); }
bool initLibNvInferPlugins(void*, const char*) { return true; }
}

#ifdef HOST_HAS_SAFE
nvinfer2::safe::ISafePluginRegistry* nvinfer2::safe::getSafePluginRegistry(
    ISafeRecorder&) noexcept {
  return &the<SafeRegistry>();
}
#endif

int main(int, char** arguments) {
  const int socket = std::atoi(arguments[1]);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  prctl(PR_SET_PDEATHSIG, SIGKILL);  // even while the plugin hangs
  fcntl(socket, F_SETFD, FD_CLOEXEC);
  setvbuf(stdout, nullptr, _IONBF, 0);
  for (Server server;;) {
    int64_t size = 0;
    transfer_all(read, socket, reinterpret_cast<char*>(&size), sizeof size);
    std::string request(size, '\0');
    transfer_all(read, socket, request.data(), request.size());
    Writer reply;
    reply.bytes(server.answer(request));
    transfer_all(write, socket, reply.content.data(), reply.content.size());
  }
}

#pragma GCC visibility pop
