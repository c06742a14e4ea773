/* An event file is a series of chunks of one size. Each has a header and then records: a type, the length of the fields
 * unless there is just one number, and the fields. A number is a count of bytes and those bytes. A timestamp record
 * holds for all events after it, and a record of attributes for the next. */
#include "pearl/load/decoder.h"

#include "pearl/load/calls.h"
#include "pearl/load/collectives.h"
#include "pearl/load/messages.h"

#include <fcntl.h>
#include <unistd.h>

enum record_type {
    END_OF_CHUNK = 0,
    END_OF_FILE = 2,
    CHUNK_HEADER = 3,
    TIMESTAMP = 5,
    ATTRIBUTES = 6,
    BUFFER_FLUSH = 10,
    MEASUREMENT_ON_OFF = 11,
    ENTER = 12,
    LEAVE = 13,
    SEND = 14,
    ISEND = 15,
    ISEND_COMPLETE = 16,
    IRECV_REQUEST = 17,
    RECV = 18,
    IRECV = 19,
    COLLECTIVE_BEGIN = 22,
    COLLECTIVE_END = 23,
    PROGRAM_BEGIN = 83,
    PROGRAM_END = 84,
};

enum {
    LITTLE_ENDIAN_MARK = 0x42,
    HEADER_SIZE = 18,
    ALL_ONES = 0xff, /* in place of a number's count; in place of a record's length, it says that 8 bytes give that */
    MOST_ATTRIBUTES = 8,
    PADDING = 256, /* an event, with its time and attributes, is read no further, so its end is checked only once */
};

#define STEP static inline __attribute__((always_inline))

struct cursor {
    const unsigned char *next;
    bool is_unsound;
};

struct attribute {
    OTF2_AttributeRef id;
    OTF2_Type type;
    OTF2_AttributeValue value;
};

struct decoder {
    struct loader *loader;
    OTF2_AttributeList *list; /* empty between events */
    struct attribute attributes[MOST_ATTRIBUTES];
};

enum decoding { GOES_ON, AT_NEXT_CHUNK, HAS_ENDED, GIVES_UP };

STEP uint64_t take_word(struct cursor *at)
{
    uint64_t word;
    memcpy(&word, at->next, sizeof word);
    at->next += sizeof word;
    return word;
}

STEP uint64_t take_number(struct cursor *at, unsigned most_bytes)
{
    static const uint64_t masks[] = {
        0, 0xff, 0xffff, 0xffffff, 0xffffffff, 0xffffffffff, 0xffffffffffff, 0xffffffffffffff, UINT64_MAX};
    unsigned bytes = *at->next++;
    if (__builtin_expect(bytes > most_bytes, 0)) {
        at->is_unsound |= bytes != ALL_ONES;
        return masks[most_bytes];
    }
    uint64_t word;
    memcpy(&word, at->next, sizeof word);
    at->next += bytes;
    return word & masks[bytes];
}

STEP uint32_t take_u32(struct cursor *at)
{
    return (uint32_t)take_number(at, sizeof(uint32_t));
}

STEP uint64_t take_u64(struct cursor *at)
{
    return take_number(at, sizeof(uint64_t));
}

STEP uint32_t take_id(struct cursor *at, const struct loader *loader, OTF2_MappingType type)
{
    uint32_t id = take_u32(at);
    return id < loader->mappings[type].count ? loader->mappings[type].items[id] : id;
}

/* Returns the end of the fields. */
STEP const unsigned char *take_length(struct cursor *at)
{
    unsigned length = *at->next++;
    at->is_unsound |= length == ALL_ONES;
    return at->next + length;
}

/* Returns how many there are. */
STEP unsigned take_attributes(struct cursor *at, struct decoder *decoder)
{
    const struct loader *loader = decoder->loader;
    uint64_t length = *at->next++;
    length = length == ALL_ONES ? take_word(at) : length;
    const unsigned char *first = at->next;
    uint32_t count = take_u32(at);
    if (count > MOST_ATTRIBUTES) {
        at->is_unsound = true;
        return 0;
    }
    for (struct attribute *each = decoder->attributes; each < decoder->attributes + count; each++) {
        each->id = take_id(at, loader, OTF2_MAPPING_ATTRIBUTE);
        each->type = *at->next++;
        each->value.uint64 = 0;
        if (each->type == OTF2_TYPE_SOURCE_CODE_LOCATION)
            each->value.sourceCodeLocationRef = take_id(at, loader, OTF2_MAPPING_SOURCE_CODE_LOCATION);
        else if (each->type == OTF2_TYPE_UINT64)
            each->value.uint64 = take_u64(at);
        else if (each->type == OTF2_TYPE_UINT32)
            each->value.uint32 = take_u32(at);
        else if (each->type == OTF2_TYPE_UINT8)
            each->value.uint8 = *at->next++;
        else if (each->type == OTF2_TYPE_COMM)
            each->value.commRef = take_id(at, loader, OTF2_MAPPING_COMM);
        else if (each->type == OTF2_TYPE_GROUP)
            each->value.groupRef = take_id(at, loader, OTF2_MAPPING_GROUP);
        else
            at->is_unsound = true;
        for (const struct attribute *earlier = decoder->attributes; earlier < each; earlier++)
            at->is_unsound |= earlier->id == each->id;
    }
    at->is_unsound |= (uint64_t)(at->next - first) != length;
    return count;
}

STEP OTF2_AttributeList *list_attributes(const struct decoder *decoder, unsigned count)
{
    for (const struct attribute *each = decoder->attributes; each < decoder->attributes + count; each++)
        OTF2_AttributeList_AddAttribute(decoder->list, each->id, each->type, each->value);
    return decoder->list;
}

/* Most Enter events have attributes, so they are spared the library's list. */
STEP OTF2_CallbackCode enter(const struct decoder *decoder, uint64_t time, unsigned count, OTF2_RegionRef region)
{
    struct enter_attributes found = no_enter_attributes();
    for (const struct attribute *each = decoder->attributes; each < decoder->attributes + count; each++)
        loader_note_attribute(decoder->loader->defs, &found, each->id, each->type, each->value);
    return loader_enter_region(decoder->loader, time, region, &found);
}

/* Whether the fields that were taken are the whole record, and that lies in the chunk. */
STEP bool is_whole(const struct cursor *at, const unsigned char *record_end, const unsigned char *end)
{
    return !at->is_unsound && at->next == record_end && record_end <= end;
}

#define CALL(callback, ...) callback(0, time, 0, loader, list_attributes(decoder, attributes), ##__VA_ARGS__)

/* Takes one record after its time and attributes. */
STEP enum decoding take_event(struct decoder *decoder, struct cursor *at, const unsigned char *end, uint64_t time,
                              unsigned attributes)
{
    struct loader *loader = decoder->loader;
    unsigned type = *at->next++;
    OTF2_CallbackCode code;
    if (type == ENTER || type == LEAVE) {
        uint32_t region = take_id(at, loader, OTF2_MAPPING_REGION);
        if (!is_whole(at, at->next, end))
            return GIVES_UP;
        code = type == ENTER ? enter(decoder, time, attributes, region) : CALL(loader_on_leave, region);
    } else if (type == ISEND_COMPLETE || type == IRECV_REQUEST) {
        uint64_t request = take_u64(at);
        if (!is_whole(at, at->next, end))
            return GIVES_UP;
        code =
            type == ISEND_COMPLETE ? CALL(loader_on_isend_complete, request) : CALL(loader_on_irecv_request, request);
    } else if (type == SEND || type == ISEND || type == RECV || type == IRECV) {
        const unsigned char *record_end = take_length(at);
        uint32_t peer = take_u32(at), comm = take_id(at, loader, OTF2_MAPPING_COMM), tag = take_u32(at);
        uint64_t bytes = take_u64(at), request = type == ISEND || type == IRECV ? take_u64(at) : 0;
        if (!is_whole(at, record_end, end))
            return GIVES_UP;
        code = type == ISEND   ? CALL(loader_on_isend, peer, comm, tag, bytes, request)
               : type == IRECV ? CALL(loader_on_irecv, peer, comm, tag, bytes, request)
               : type == SEND  ? CALL(loader_on_send, peer, comm, tag, bytes)
                               : CALL(loader_on_receive, peer, comm, tag, bytes);
    } else if (type == COLLECTIVE_BEGIN) {
        const unsigned char *record_end = take_length(at);
        if (!is_whole(at, record_end, end))
            return GIVES_UP;
        code = CALL(loader_on_collective_begin);
    } else if (type == COLLECTIVE_END) {
        const unsigned char *record_end = take_length(at);
        uint8_t operation = *at->next++;
        uint32_t comm = take_id(at, loader, OTF2_MAPPING_COMM), root = take_u32(at);
        uint64_t sent = take_u64(at), received = take_u64(at);
        if (!is_whole(at, record_end, end))
            return GIVES_UP;
        code = CALL(loader_on_collective_end, operation, comm, root, sent, received);
    } else if (type == BUFFER_FLUSH || type == MEASUREMENT_ON_OFF || type == PROGRAM_END) {
        const unsigned char *record_end = take_length(at);
        uint64_t field = type == BUFFER_FLUSH ? take_word(at) : type == PROGRAM_END ? take_u64(at) : *at->next++;
        if (!is_whole(at, record_end, end))
            return GIVES_UP;
        code = type == BUFFER_FLUSH  ? CALL(loader_on_flush, field)
               : type == PROGRAM_END ? CALL(loader_on_program_end, (int64_t)field)
                                     : CALL(loader_on_measurement, (OTF2_MeasurementMode)field);
    } else if (type == PROGRAM_BEGIN) {
        const unsigned char *record_end = take_length(at);
        uint32_t name = take_id(at, loader, OTF2_MAPPING_STRING);
        if (record_end > end)
            return GIVES_UP;
        for (uint32_t arguments = take_u32(at); arguments && at->next < record_end; arguments--)
            take_u32(at);
        if (!is_whole(at, record_end, end))
            return GIVES_UP;
        code = CALL(loader_on_program_begin, name, 0, NULL);
    } else {
        if (type == END_OF_FILE && at->next + 1 < end) /* only the mark of the buffer's end may follow */
            loader->damage = "is damaged";
        return at->is_unsound || attributes || at->next > end ? GIVES_UP
               : type == END_OF_CHUNK                         ? AT_NEXT_CHUNK
               : type == END_OF_FILE                          ? HAS_ENDED
                                                              : GIVES_UP;
    }
    if (attributes && type != ENTER)
        OTF2_AttributeList_RemoveAllAttributes(decoder->list);
    return code == OTF2_CALLBACK_SUCCESS ? GOES_ON : HAS_ENDED;
}

static enum decoding take_chunk(struct decoder *decoder, const unsigned char *chunk, size_t size)
{
    struct loader *loader = decoder->loader;
    struct cursor at = {.next = chunk + 2};
    if (size <= HEADER_SIZE || chunk[0] != CHUNK_HEADER || chunk[1] != LITTLE_ENDIAN_MARK ||
        take_word(&at) != loader->location->events_read + 1)
        return GIVES_UP;
    at.next = chunk + HEADER_SIZE;
    if (*at.next != TIMESTAMP && *at.next != END_OF_FILE)
        return GIVES_UP;
    uint64_t time = 0, count = 0;
    enum decoding outcome;
    do {
        if (*at.next == TIMESTAMP) {
            at.next++;
            time = take_word(&at);
        }
        unsigned attributes = 0;
        if (*at.next == ATTRIBUTES) {
            at.next++;
            attributes = take_attributes(&at, decoder);
        }
        outcome = take_event(decoder, &at, chunk + size, time, attributes);
        count += outcome == GOES_ON;
    } while (outcome == GOES_ON && count < loader->events_left);
    loader_count_events(loader, count);
    return outcome;
}

bool loader_decode(struct loader *loader, OTF2_Reader *reader, const char *path, uint64_t size)
{
    uint64_t chunk_size, of_definitions;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return false;
    OTF2_Reader_GetChunkSize(reader, &chunk_size, &of_definitions);
    unsigned char *chunk = xmalloc(min_u64(size, chunk_size) + PADDING);
    struct decoder decoder = {loader, .list = OTF2_AttributeList_New()};
    enum decoding outcome = AT_NEXT_CHUNK;
    for (uint64_t offset = 0; outcome == AT_NEXT_CHUNK && offset < size; offset += chunk_size) {
        size_t length = min_u64(size - offset, chunk_size);
        memset(chunk + length, 0, PADDING);
        outcome = pread(file, chunk, length, (off_t)offset) == (ssize_t)length ? take_chunk(&decoder, chunk, length)
                                                                               : GIVES_UP;
    }
    OTF2_AttributeList_Delete(decoder.list);
    free(chunk);
    close(file);
    return outcome == HAS_ENDED;
}

bool loader_can_decode(OTF2_Reader *reader)
{
    uint8_t major, minor, patch;
    OTF2_FileSubstrate substrate;
    OTF2_Compression compression;
    uint64_t chunk_size, of_definitions;
    return __BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__ &&
           OTF2_Reader_GetVersion(reader, &major, &minor, &patch) == OTF2_SUCCESS && (major == 2 || major == 3) &&
           OTF2_Reader_GetFileSubstrate(reader, &substrate) == OTF2_SUCCESS && substrate == OTF2_SUBSTRATE_POSIX &&
           OTF2_Reader_GetCompression(reader, &compression) == OTF2_SUCCESS && compression == OTF2_COMPRESSION_NONE &&
           OTF2_Reader_GetChunkSize(reader, &chunk_size, &of_definitions) == OTF2_SUCCESS &&
           chunk_size >= OTF2_CHUNK_SIZE_MIN && chunk_size <= OTF2_CHUNK_SIZE_MAX;
}

struct mapping_copy {
    index_array *table;
    uint64_t limit;
    bool fits;
};

static void copy_pair(uint64_t local, uint64_t global, void *context)
{
    struct mapping_copy *copy = context;
    if (!(copy->fits &= local < copy->limit))
        return;
    while (copy->table->count <= local)
        array_push(copy->table, (uint32_t)copy->table->count);
    copy->table->items[local] = (uint32_t)global;
}

bool loader_keep_mapping(struct loader *loader, OTF2_MappingType type, const OTF2_IdMap *map)
{
    enum { MOST_SPARE = 1 << 16 };
    uint64_t size = 0;
    if (type >= OTF2_MAPPING_MAX)
        return true;
    OTF2_IdMap_GetSize(map, &size);
    struct mapping_copy copy = {&loader->mappings[type], size + MOST_SPARE, true};
    return OTF2_IdMap_Traverse(map, copy_pair, &copy) == OTF2_SUCCESS && copy.fits;
}
