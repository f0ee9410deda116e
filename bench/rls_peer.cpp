// rls_peer PORT: a grpc++ server that answers every ShouldRateLimit with the same reply. It uses the library's
// quickest form, the asynchronous API with one queue and one thread.

#include <grpcpp/grpcpp.h>
#include <rls_client.grpc.pb.h>

#include <string>

namespace rls = envoy::service::ratelimit::v3;

namespace {

constexpr int calls_awaited = 256;

struct Call {
  Call(rls::RateLimitService::AsyncService& service, grpc::ServerCompletionQueue& queue) {
    service.RequestShouldRateLimit(&context, &request, &responder, &queue, &queue, this);
  }

  grpc::ServerContext context;
  rls::RateLimitRequest request;
  grpc::ServerAsyncResponseWriter<rls::RateLimitResponse> responder{&context};
  bool answered = false;
};

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) return 64;
  rls::RateLimitService::AsyncService service;
  grpc::ServerBuilder builder;
  builder.AddListeningPort(std::string("127.0.0.1:") + argv[1], grpc::InsecureServerCredentials());
  builder.RegisterService(&service);
  const auto queue = builder.AddCompletionQueue();
  const auto server = builder.BuildAndStart();
  if (!server) return 69;

  rls::RateLimitResponse reply;
  reply.set_overall_code(rls::OK);
  for (int i = 0; i < calls_awaited; ++i) new Call(service, *queue);
  void* tag = nullptr;
  for (bool ok = false; queue->Next(&tag, &ok);) {
    auto* call = static_cast<Call*>(tag);
    if (ok && !call->answered) {
      call->answered = true;
      call->responder.Finish(reply, grpc::Status::OK, call);
    } else {
      delete call;
      new Call(service, *queue);
    }
  }
}
