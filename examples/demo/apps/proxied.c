// A web app with its own HTTP server, which reads the username from a request header. A client
// that connects directly could spoof that header, so the app listens on a unix socket.
#include <err.h>
#include <event2/buffer.h>
#include <event2/event.h>
#include <event2/http.h>
#include <event2/listener.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/un.h>

#include "page.h"

static void greet(struct evhttp_request* request, void* unused) {
  (void)unused;
  const struct evkeyvalq* sent = evhttp_request_get_input_headers(request);
  char* page = NULL;
  size_t size = 0;
  FILE* out = open_memstream(&page, &size);
  if (!out) {
    evhttp_send_error(request, HTTP_INTERNAL, NULL);
    return;
  }
  write_page(out, "The proxied app", "The header <code>Remote-User</code>",
             evhttp_find_header(sent, "Remote-User"), evhttp_find_header(sent, "Remote-Name"));
  fclose(out);

  struct evkeyvalq* headers = evhttp_request_get_output_headers(request);
  evhttp_add_header(headers, "Content-Type", "text/html; charset=utf-8");
  evhttp_add_header(headers, "Cache-Control", "no-store");
  evbuffer_add(evhttp_request_get_output_buffer(request), page, size);
  free(page);
  evhttp_send_reply(request, HTTP_OK, "OK", NULL);
}

int main(int argc, char** argv) {
  if (argc != 2) errx(2, "usage: %s SOCKET", argv[0]);
  signal(SIGPIPE, SIG_IGN);
  struct sockaddr_un address = {.sun_family = AF_UNIX};
  snprintf(address.sun_path, sizeof address.sun_path, "%s", argv[1]);

  struct event_base* loop = event_base_new();
  struct evconnlistener* listener =
      evconnlistener_new_bind(loop, NULL, NULL, 0, -1, (struct sockaddr*)&address, sizeof address);
  if (!listener) err(1, "%s", argv[1]);
  struct evhttp* server = evhttp_new(loop);
  evhttp_bind_listener(server, listener);
  evhttp_set_gencb(server, greet, NULL);
  return event_base_dispatch(loop);
}
