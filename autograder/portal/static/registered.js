// Tells the LMS that it may close the frame in which it registered the tool.
(window.opener || window.parent).postMessage({ subject: "org.imsglobal.lti.close" }, "*");
