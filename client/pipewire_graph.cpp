#include "client/pipewire_graph.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/text.h"

#include <map>
#include <pipewire/extensions/profiler.h>
#include <pipewire/impl.h>
#include <pipewire/pipewire.h>
#include <spa/param/profiler.h>
#include <spa/pod/iter.h>
#include <spa/pod/parser.h>

namespace coreshield {
namespace {

template <class T, auto destroy>
using Held = std::unique_ptr<T, decltype([](T* object) { destroy(object); })>;

std::uint32_t numberIn(const spa_dict* properties, const char* key) {
    const char* text = properties != nullptr ? spa_dict_lookup(properties, key) : nullptr;
    return toNumber<std::uint32_t>(text != nullptr ? text : "").value_or(0);
}

/// The fields of a struct, by their places in <spa/param/profiler.h>. One that is missing is empty.
class Fields {
public:
    explicit Fields(const spa_pod* whole) {
        spa_pod_parser parser{};
        spa_pod_frame frame{};
        spa_pod_parser_pod(&parser, whole);
        if (spa_pod_parser_push_struct(&parser, &frame) == 0) {
            while (const spa_pod* field = spa_pod_parser_next(&parser)) {
                fields_.push_back(field);
            }
        }
    }

    template <class T>
    std::optional<T> at(std::size_t place, int (*get)(const spa_pod*, T*)) const {
        T value{};
        return place < fields_.size() && get(fields_[place], &value) == 0 ? std::optional(value)
                                                                          : std::nullopt;
    }
    std::uint64_t longAt(std::size_t place) const {
        return static_cast<std::uint64_t>(at(place, spa_pod_get_long).value_or(0));
    }

private:
    std::vector<const spa_pod*> fields_;
};

/// The length of a cycle, from the driver's clock.
std::uint64_t quantumNsOf(const Fields& clock) {
    const spa_fraction rate = clock.at(4, spa_pod_get_fraction).value_or(spa_fraction{});
    return rate.denom == 0 ? 0 : clock.longAt(6) * rate.num * 1'000'000'000 / rate.denom;
}

} // namespace

struct PipeWireGraph::Connection {
    /// What the blocks of one cycle share.
    struct Cycle {
        std::uint64_t quantumNs = 0;
        std::int32_t driverXruns = 0;
        std::uint64_t previousStartNs = 0;
        std::uint64_t startNs = 0;
    };

    static Connection& from(void* self) { return *static_cast<Connection*>(self); }

    void onGlobal(std::uint32_t id, std::string_view type, const spa_dict* properties) {
        if (type == PW_TYPE_INTERFACE_Client) {
            pids[id] = numberIn(properties, PW_KEY_SEC_PID);
        } else if (type == PW_TYPE_INTERFACE_Node) {
            owners[id] = numberIn(properties, PW_KEY_CLIENT_ID);
        } else if (type == PW_TYPE_INTERFACE_Profiler && profiler == nullptr) {
            static const pw_profiler_events events{
                .version = PW_VERSION_PROFILER_EVENTS,
                .profile = [](void* self, const spa_pod* cycles) { from(self).onProfile(cycles); }};
            profiler = static_cast<pw_proxy*>(
                pw_registry_bind(registry, id, PW_TYPE_INTERFACE_Profiler, PW_VERSION_PROFILER, 0));
            pw_proxy_add_object_listener(profiler, &profilerHook, &events, this);
        }
    }

    void onProfile(const spa_pod* cycles) {
        spa_pod_parser parser{};
        spa_pod_frame frame{};
        spa_pod_parser_pod(&parser, cycles);
        if (spa_pod_parser_push_struct(&parser, &frame) == 0) {
            while (const spa_pod* each = spa_pod_parser_next(&parser)) {
                if (spa_pod_is_object_type(each, SPA_TYPE_OBJECT_Profiler)) {
                    onCycle(reinterpret_cast<const spa_pod_object*>(each));
                }
            }
        }
    }

    void onCycle(const spa_pod_object* blocks) {
        Cycle cycle;
        const spa_pod_prop* block = nullptr;
        SPA_POD_OBJECT_FOREACH(blocks, block) {
            const Fields fields(&block->value);
            if (block->key == SPA_PROFILER_info) {
                cycle.driverXruns = fields.at(4, spa_pod_get_int).value_or(0);
            } else if (block->key == SPA_PROFILER_clock) {
                cycle.quantumNs = quantumNsOf(fields);
            } else if (block->key == SPA_PROFILER_driverBlock) {
                cycle.previousStartNs = fields.longAt(2);
                cycle.startNs = fields.longAt(3);
                onNode(fields, cycle, true);
            } else if (block->key == SPA_PROFILER_followerBlock) {
                onNode(fields, cycle, false);
            }
        }
        ++news.cycles;
        if (cycle.quantumNs != 0) { // Of several drivers, the fastest.
            news.quantumNs = std::min(news.quantumNs.value_or(UINT64_MAX), cycle.quantumNs);
        }
    }

    /// Old releases count only the drivers' xruns. Another node has had one if it is not finished.
    void onNode(const Fields& node, const Cycle& cycle, bool isDriver) {
        constexpr std::int32_t triggered = 1;
        constexpr std::int32_t awake = 2;
        const auto id = static_cast<std::uint32_t>(node.at(0, spa_pod_get_int).value_or(0));
        const std::int32_t status = node.at(6, spa_pod_get_int).value_or(0);
        auto total = node.at(8, spa_pod_get_int);
        total = !total && isDriver ? cycle.driverXruns : total;
        std::int32_t& before = xrunsSeen.try_emplace(id, total.value_or(0)).first->second;
        std::int32_t count = status == triggered || status == awake ? 1 : 0;
        if (total) {
            count = *total - std::exchange(before, *total);
        }
        if (count > 0) {
            const std::uint64_t fromNs = std::min(cycle.previousStartNs, cycle.startNs);
            news.xruns.push_back(
                {fromNs != 0 ? fromNs : cycle.startNs, cycle.startNs + cycle.quantumNs,
                 static_cast<std::uint64_t>(count),
                 printable(node.at(1, spa_pod_get_string).value_or(""), 80), pidOf(id)});
        }
    }

    Pid pidOf(std::uint32_t node) const {
        const auto owner = owners.find(node);
        const auto pid = owner != owners.end() ? pids.find(owner->second) : pids.end();
        return pid != pids.end() ? pid->second : daemon;
    }

    void iterate(std::chrono::milliseconds limit) const {
        pw_loop_enter(loop.get());
        pw_loop_iterate(loop.get(), static_cast<int>(limit.count()));
        pw_loop_leave(loop.get());
    }

    Held<pw_loop, pw_loop_destroy> loop;
    spa_hook coreHook{}; // These must outlive the context.
    spa_hook registryHook{};
    spa_hook profilerHook{};
    Pid daemon = 0;
    bool isSynced = false;
    bool hasGone = false;
    std::map<std::uint32_t, Pid> pids;             // By client.
    std::map<std::uint32_t, std::uint32_t> owners; // By node.
    std::map<std::uint32_t, std::int32_t> xrunsSeen;
    GraphNews news;
    pw_registry* registry = nullptr;
    pw_proxy* profiler = nullptr;
    Held<pw_context, pw_context_destroy> context; // It owns the proxies.
};

PipeWireGraph::PipeWireGraph() : connection_(std::make_unique<Connection>()) {
    static const pw_core_events coreEvents{
        .version = PW_VERSION_CORE_EVENTS,
        .info =
            [](void* self, const pw_core_info* info) {
                Pid& daemon = Connection::from(self).daemon;
                daemon = daemon != 0 ? daemon : numberIn(info->props, PW_KEY_APP_PROCESS_ID);
            },
        .done = [](void* self, std::uint32_t, int) { Connection::from(self).isSynced = true; },
        .error =
            [](void* self, std::uint32_t id, int, int result, const char*) {
                Connection::from(self).hasGone |= id == PW_ID_CORE && result == -EPIPE;
            }};
    static const pw_registry_events registryEvents{
        .version = PW_VERSION_REGISTRY_EVENTS,
        .global =
            [](void* self, std::uint32_t id, std::uint32_t, const char* type, std::uint32_t,
               const spa_dict* properties) {
                Connection::from(self).onGlobal(id, type, properties);
            },
        .global_remove =
            [](void* self, std::uint32_t id) {
                Connection& connection = Connection::from(self);
                connection.pids.erase(id);
                connection.owners.erase(id);
                connection.xrunsSeen.erase(id);
            }};

    Connection& link = *connection_;
    pw_init(nullptr, nullptr);
    link.loop.reset(pw_loop_new(nullptr));
    if (link.loop) {
        link.context.reset(
            pw_context_new(link.loop.get(), pw_properties_new("module.rt", "false", nullptr), 0));
    }
    pw_core* core = nullptr;
    if (link.context && pw_context_load_module(link.context.get(), PW_EXTENSION_MODULE_PROFILER,
                                               nullptr, nullptr) != nullptr) {
        core = pw_context_connect(link.context.get(), nullptr, 0);
    }
    if (core == nullptr) {
        throw Error(ErrorKind::Failed, "PipeWire cannot be reached. Run this in your desktop "
                                       "session, as yourself, and check that pw-top works.");
    }
    pw_proxy_add_object_listener(reinterpret_cast<pw_proxy*>(core), &link.coreHook, &coreEvents,
                                 &link);
    link.registry = pw_core_get_registry(core, PW_VERSION_REGISTRY, 0);
    pw_proxy_add_object_listener(reinterpret_cast<pw_proxy*>(link.registry), &link.registryHook,
                                 &registryEvents, &link);
    pw_core_sync(core, PW_ID_CORE, 0);
    const auto limit = std::chrono::steady_clock::now() + std::chrono::seconds(20);
    while (!link.isSynced && !link.hasGone && std::chrono::steady_clock::now() < limit) {
        link.iterate(samplePeriod);
    }
    if (link.profiler == nullptr || link.daemon == 0) {
        throw Error(ErrorKind::Failed, "PipeWire offers no profiler, or does not answer. Load "
                                       "libpipewire-module-profiler in pipewire.conf.");
    }
}

PipeWireGraph::~PipeWireGraph() = default;

int PipeWireGraph::fd() const {
    return pw_loop_get_fd(connection_->loop.get());
}

void PipeWireGraph::pump() {
    connection_->iterate({});
    if (connection_->hasGone) {
        throw Error(ErrorKind::Failed, "PipeWire has stopped.");
    }
}

Pid PipeWireGraph::daemon() const {
    return connection_->daemon;
}

std::set<Pid> PipeWireGraph::clients() const {
    std::set<Pid> pids;
    for (const auto& each : connection_->xrunsSeen) {
        pids.insert(connection_->pidOf(each.first));
    }
    pids.erase(daemon());
    pids.erase(0);
    return pids;
}

GraphNews PipeWireGraph::take() {
    return std::exchange(connection_->news, {});
}

} // namespace coreshield
