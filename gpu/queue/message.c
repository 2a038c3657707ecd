#include "gpu/queue/message.h"

#include "core/host/hash.h"

#include <errno.h>
#include <link.h>
#include <poll.h>
#include <unistd.h>

typedef union {
  struct cmsghdr header;
  char bytes[CMSG_SPACE(MESSAGE_MOST_FILES * sizeof(int))];
} file_list;

bool message_send(int socket, const void *bytes, size_t count, const int *files, int file_count) {
  const size_t file_bytes = (size_t)file_count * sizeof(int);
  file_list list = {.bytes = {}};
  struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, count}, .msg_iovlen = 1};
  if (file_count) {
    list.header = (struct cmsghdr){CMSG_LEN(file_bytes), SOL_SOCKET, SCM_RIGHTS};
    memcpy(CMSG_DATA(&list.header), files, file_bytes);
    message.msg_control = &list;
    message.msg_controllen = CMSG_SPACE(file_bytes);
  }
  return sendmsg(socket, &message, MSG_NOSIGNAL | MSG_DONTWAIT) == (ssize_t)count;
}

ssize_t message_receive(int socket, void *bytes, size_t room, int files[MESSAGE_MOST_FILES]) {
  file_list list;
  struct msghdr message = {.msg_iov = &(struct iovec){bytes, room},
                           .msg_iovlen = 1,
                           .msg_control = files ? &list : nullptr,
                           .msg_controllen = files ? sizeof list : 0};
  const ssize_t length = recvmsg(socket, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC);
  const struct cmsghdr *header = length > 0 ? CMSG_FIRSTHDR(&message) : nullptr;
  if (files && header && header->cmsg_type == SCM_RIGHTS)
    memcpy(files, CMSG_DATA(header), header->cmsg_len - CMSG_LEN(0));
  return length >= 0 || errno == EAGAIN || errno == EINTR ? length : 0;
}

bool message_wait(int socket, int64_t nanoseconds) {
  const struct timespec timeout = {nanoseconds / 1000000000, nanoseconds % 1000000000};
  return ppoll(&(struct pollfd){socket, POLLIN, 0}, 1, &timeout, nullptr) > 0;
}

pid_t message_trusted_peer(int socket) {
  struct ucred peer;
  const bool is_known =
      !getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &(socklen_t){sizeof peer});
  return is_known && peer.uid == geteuid() && peer.gid == getegid() ? peer.pid : -1;
}

uint64_t message_build_of(const char *image) {
  const Elf64_Ehdr *header = (const Elf64_Ehdr *)image;
  const Elf64_Phdr *segments = (const Elf64_Phdr *)(image + header->e_phoff);
  uint64_t hash = HASH_START;
  for (const Elf64_Phdr *s = segments; s < segments + header->e_phnum; s++)
    if (s->p_type == PT_NOTE)
      hash = hash_bytes(hash, image + s->p_vaddr, s->p_filesz);
  return hash;
}

uint64_t message_build(void) {
  /* NOLINTNEXTLINE(*-reserved-identifier): the linker defines it */
  extern __attribute__((visibility("hidden"))) const char __ehdr_start[];
  return message_build_of(__ehdr_start);
}
