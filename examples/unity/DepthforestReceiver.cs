// Moves three objects with the first person's head and hands, and passes events on.
// Not tested in Unity itself. Put it on any GameObject, and track with floor coordinates.
using System;
using System.IO;
using System.Net.WebSockets;
using System.Text;
using System.Threading;
using System.Threading.Tasks;
using UnityEngine;
using UnityEngine.Events;

public class DepthforestReceiver : MonoBehaviour
{
    public string url = "ws://127.0.0.1:8765";
    public Transform head, leftHand, rightHand;
    public UnityEvent<string> onEvent = new UnityEvent<string>();

    // JsonUtility skips the fields that are not declared: add the joints that you need.
    [Serializable] public class Joint { public float[] position; public float confidence; }
    [Serializable] public class Joints { public Joint head, left_hand, right_hand; }
    [Serializable] public class Person { public int id; public string posture; public Joints joints; }
    [Serializable] public class Event { public int person; public string type, zone, name, hand; }
    [Serializable] public class Frame { public Person[] people; public Event[] events; }

    readonly CancellationTokenSource destroyed = new CancellationTokenSource();
    void OnDestroy() => destroyed.Cancel();

    // Unity resumes each await on its main thread, so Show may touch the scene.
    async void Start()
    {
        while (!destroyed.IsCancellationRequested)
        {
            try { await Receive(destroyed.Token); }
            catch (Exception error) when (error is WebSocketException || error is OperationCanceledException) { }
            await Task.Delay(1000);
        }
    }

    async Task Receive(CancellationToken token)
    {
        using (var socket = new ClientWebSocket())
        {
            await socket.ConnectAsync(new Uri(url), token);
            var buffer = new byte[65536];
            var message = new MemoryStream();
            while (true)
            {
                var part = await socket.ReceiveAsync(new ArraySegment<byte>(buffer), token);
                if (part.MessageType == WebSocketMessageType.Close) return;
                message.Write(buffer, 0, part.Count);
                if (!part.EndOfMessage) continue;
                Show(JsonUtility.FromJson<Frame>(Encoding.UTF8.GetString(message.ToArray())));
                message.SetLength(0);
            }
        }
    }

    void Show(Frame frame)
    {
        foreach (var happened in frame.events) onEvent.Invoke(happened.type);
        if (frame.people.Length == 0) return;
        var joints = frame.people[0].joints;
        Move(head, joints.head);
        Move(leftHand, joints.left_hand);
        Move(rightHand, joints.right_hand);
    }

    // Unity's axes are left-handed: z runs away from the camera.
    static void Move(Transform target, Joint joint)
    {
        var p = joint.position;
        if (target != null) target.localPosition = new Vector3(p[0], p[1], -p[2]);
    }
}
