/* The floor for the converter: loads the events of stencil's archive, then times libotf2 writing them again.
 * Usage: otf2_rewrite ANCHOR DIRECTORY. */
#include "common/array.h"

#include <otf2/otf2.h>
#include <stdio.h>
#include <time.h>

enum kind { ENTER, ENTER_AT_SITE, LEAVE, ISEND, ISEND_COMPLETE, IRECV_REQUEST, IRECV, BEGIN, END };

struct event {
    uint64_t time;
    uint32_t id; /* region, request or operation */
    uint8_t kind, peer, tag, site;
};

static ARRAY(struct event) events;

#define CALLBACK(name, event_kind, event_id, event_peer, event_tag, ...)                                         \
    static OTF2_CallbackCode name(OTF2_LocationRef location, OTF2_TimeStamp time, uint64_t position, void *data, \
                                  OTF2_AttributeList *attributes, ##__VA_ARGS__)                                 \
    {                                                                                                            \
        array_push(&events, (struct event){time, (uint32_t)(event_id), event_kind, event_peer, event_tag, 1});   \
        return OTF2_CALLBACK_SUCCESS;                                                                            \
    }

#pragma GCC diagnostic ignored "-Wunused-parameter"
CALLBACK(on_enter, OTF2_AttributeList_GetNumberOfElements(attributes) ? ENTER_AT_SITE : ENTER, region, 0, 0,
         OTF2_RegionRef region)
CALLBACK(on_leave, LEAVE, region, 0, 0, OTF2_RegionRef region)
CALLBACK(on_isend, ISEND, request, peer, tag, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t size,
         uint64_t request)
CALLBACK(on_irecv, IRECV, request, peer, tag, uint32_t peer, OTF2_CommRef comm, uint32_t tag, uint64_t size,
         uint64_t request)
CALLBACK(on_complete, ISEND_COMPLETE, request, 0, 0, uint64_t request)
CALLBACK(on_request, IRECV_REQUEST, request, 0, 0, uint64_t request)
CALLBACK(on_begin, BEGIN, 0, 0, 0)
CALLBACK(on_end, END, operation, 0, 0, OTF2_CollectiveOp operation, OTF2_CommRef comm, uint32_t root, uint64_t sent,
         uint64_t received)

static OTF2_FlushType flush(void *data, OTF2_FileType type, OTF2_LocationRef location, void *writer, bool final)
{
    return OTF2_FLUSH;
}

static void load(OTF2_Reader *reader, OTF2_LocationRef location)
{
    OTF2_EvtReaderCallbacks *callbacks = OTF2_EvtReaderCallbacks_New();
    OTF2_EvtReaderCallbacks_SetEnterCallback(callbacks, on_enter);
    OTF2_EvtReaderCallbacks_SetLeaveCallback(callbacks, on_leave);
    OTF2_EvtReaderCallbacks_SetMpiIsendCallback(callbacks, on_isend);
    OTF2_EvtReaderCallbacks_SetMpiIrecvCallback(callbacks, on_irecv);
    OTF2_EvtReaderCallbacks_SetMpiIsendCompleteCallback(callbacks, on_complete);
    OTF2_EvtReaderCallbacks_SetMpiIrecvRequestCallback(callbacks, on_request);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveBeginCallback(callbacks, on_begin);
    OTF2_EvtReaderCallbacks_SetMpiCollectiveEndCallback(callbacks, on_end);
    OTF2_EvtReader *events_reader = OTF2_Reader_GetEvtReader(reader, location);
    uint64_t count;
    events.count = 0;
    OTF2_Reader_RegisterEvtCallbacks(reader, events_reader, callbacks, NULL);
    OTF2_Reader_ReadAllLocalEvents(reader, events_reader, &count);
    OTF2_EvtReaderCallbacks_Delete(callbacks);
}

static void write_event(OTF2_EvtWriter *writer, OTF2_AttributeList *attributes, const struct event *e)
{
    switch (e->kind) {
    case ENTER_AT_SITE:
        OTF2_AttributeList_AddSourceCodeLocationRef(attributes, 0, e->site);
        OTF2_EvtWriter_Enter(writer, attributes, e->time, e->id);
        break;
    case ENTER:
        OTF2_EvtWriter_Enter(writer, NULL, e->time, e->id);
        break;
    case LEAVE:
        OTF2_EvtWriter_Leave(writer, NULL, e->time, e->id);
        break;
    case ISEND:
        OTF2_EvtWriter_MpiIsend(writer, NULL, e->time, e->peer, 0, e->tag, sizeof(double), e->id);
        break;
    case IRECV:
        OTF2_EvtWriter_MpiIrecv(writer, NULL, e->time, e->peer, 0, e->tag, sizeof(double), e->id);
        break;
    case ISEND_COMPLETE:
        OTF2_EvtWriter_MpiIsendComplete(writer, NULL, e->time, e->id);
        break;
    case IRECV_REQUEST:
        OTF2_EvtWriter_MpiIrecvRequest(writer, NULL, e->time, e->id);
        break;
    case BEGIN:
        OTF2_EvtWriter_MpiCollectiveBegin(writer, NULL, e->time);
        break;
    default:
        OTF2_EvtWriter_MpiCollectiveEnd(writer, NULL, e->time, e->id, 0, OTF2_COLLECTIVE_ROOT_NONE, 16, 16);
    }
}

int main(int argc, char **argv)
{
    OTF2_Reader *reader = argc == 3 ? OTF2_Reader_Open(argv[1]) : NULL;
    if (!reader)
        return 1;
    uint64_t locations, total = 0;
    OTF2_Reader_SetSerialCollectiveCallbacks(reader);
    OTF2_Reader_GetNumberOfLocations(reader, &locations);
    for (uint64_t location = 0; location < locations; location++)
        OTF2_Reader_SelectLocation(reader, location);
    OTF2_Reader_OpenEvtFiles(reader);

    OTF2_Archive *archive = OTF2_Archive_Open(argv[2], "traces", OTF2_FILEMODE_WRITE, 1 << 20, 1 << 20,
                                              OTF2_SUBSTRATE_POSIX, OTF2_COMPRESSION_NONE);
    static const OTF2_FlushCallbacks callbacks = {.otf2_pre_flush = flush};
    OTF2_Archive_SetFlushCallbacks(archive, &callbacks, NULL);
    OTF2_Archive_SetSerialCollectiveCallbacks(archive);
    OTF2_Archive_OpenEvtFiles(archive);
    OTF2_AttributeList *attributes = OTF2_AttributeList_New();
    double seconds = 0;
    for (uint64_t location = 0; location < locations; location++) {
        struct timespec start, end;
        load(reader, location);
        clock_gettime(CLOCK_MONOTONIC, &start);
        OTF2_EvtWriter *writer = OTF2_Archive_GetEvtWriter(archive, location);
        ARRAY_EACH (event, &events)
            write_event(writer, attributes, event);
        OTF2_Archive_CloseEvtWriter(archive, writer);
        clock_gettime(CLOCK_MONOTONIC, &end);
        seconds += (double)(end.tv_sec - start.tv_sec) + (double)(end.tv_nsec - start.tv_nsec) * 1e-9;
        total += events.count;
    }
    printf("events %lu seconds %.4f\n", total, seconds);
    return OTF2_Archive_Close(archive) != OTF2_SUCCESS;
}
