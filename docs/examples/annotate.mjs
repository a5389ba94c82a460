// Annotates two documents from Node.js, with nothing of ecr but its protos. Start `ecr-server serve`, then:
//   npm install @grpc/grpc-js @grpc/proto-loader
//   ECR_TOKEN=$(ecr-server secret 127.0.0.1:50051) node annotate.mjs 127.0.0.1:50051 PATH/TO/proto
import { randomUUID } from "node:crypto";
import { promisify } from "node:util";
import grpc from "@grpc/grpc-js";
import loader from "@grpc/proto-loader";

const [address, protos] = process.argv.slice(2);
const definition = loader.loadSync("ecr/v1/annotation.proto", { includeDirs: [protos], enums: String });
const { AnnotationService } = grpc.loadPackageDefinition(definition).ecr.v1;
const service = new AnnotationService(address, grpc.credentials.createInsecure());
const metadata = new grpc.Metadata();
metadata.set("authorization", `Bearer ${process.env.ECR_TOKEN}`);
const call = (method, request) => promisify(service[method].bind(service))(request, metadata);

const project = "quakes-from-node";
const seat = { project, annotator: "ann" };
// Offsets count code points, and JavaScript's count UTF-16 units.
const marked = (id, text, word) => {
  const start = [...text.slice(0, text.indexOf(word))].length;
  return { document: { id, text, mentions: [{ id: `${id}.${word}`, start, end: start + [...word].length }] } };
};

await call("CreateProject", { project, settings: { ranker: { name: "lemma" } }, requestId: randomUUID() });
const documents = [marked("d1", "A quake struck Java.", "quake"), marked("d2", "🌏 The quake killed nine.", "quake")];
await call("AddDocuments", { project, documents });

let { turn } = await call("NextQuestion", { seat });
while (turn.question) {
  const { target, shown } = turn.question;
  const verdict = target.trigger === shown.trigger ? "VERDICT_YES" : "VERDICT_NO"; // a person would decide this
  const answer = { targetId: target.id, candidateId: shown.id, verdict };
  ({ turn } = await call("AnswerQuestion", { seat, answer, requestId: randomUUID() }));
}
console.log(JSON.stringify((await call("ExportProject", { seat })).clusters));
service.close();
