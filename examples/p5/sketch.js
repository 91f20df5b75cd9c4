// Each visitor's joints leave trails, and every event changes their colour.

let people = [];
let trailHue = 190;
let news = "waiting for depthforest";

function connect() {
  const socket = new WebSocket("ws://127.0.0.1:8765");
  socket.onmessage = ({ data }) => {
    const frame = JSON.parse(data);
    people = frame.people;
    for (const event of frame.events) {
      news = `${event.type} ${event.zone ?? event.name ?? event.hand ?? ""}`;
      trailHue = (trailHue + 70) % 360;
    }
  };
  socket.onclose = () => {
    people = [];
    setTimeout(connect, 1000);
  };
}

function setup() {
  createCanvas(windowWidth, windowHeight);
  colorMode(HSB);
  background(0);
  noStroke();
  textSize(24);
  connect();
}

function draw() {
  background(0, 0, 0, 0.15);
  const metre = height / 2.5;
  for (const person of people) {
    for (const [name, { position: [x, y], confidence }] of Object.entries(person.joints)) {
      fill(trailHue, 70, 100, confidence);
      // Floor coordinates have y up. Turning x round makes the picture a mirror.
      circle(width / 2 - x * metre, height - y * metre, metre * (name.endsWith("hand") ? 0.16 : 0.07));
    }
  }
  fill(0, 0, 100);
  text(news, 20, 40);
}
